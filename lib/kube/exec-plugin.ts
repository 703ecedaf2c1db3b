// The library runs a plugin with its standard error and input cut off, so one that asks for a login would seem to hang.
// https://kubernetes.io/docs/reference/access-authn-authz/authentication/#client-go-credential-plugins

import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { basename, resolve } from 'node:path';
import { json } from 'node:stream/consumers';
import * as z from 'zod';
import { parseAs } from '../primitives/errors.ts';
import { instant } from '../primitives/time.ts';

const pluginSchema = z.object({
  apiVersion: z.string().optional(),
  command: z.string(),
  args: z.array(z.coerce.string()).nullish(),
  env: z.array(z.object({ name: z.string(), value: z.coerce.string() })).nullish(),
  interactiveMode: z.string().optional(),
});

const credentialSchema = z.object({
  token: z.string().optional(),
  clientCertificateData: z.string().optional(),
  clientKeyData: z.string().optional(),
  expirationTimestamp: instant.nullish(),
});
export type ExecCredential = z.output<typeof credentialSchema>;

/** A command with a relative path is found from `folder`, which is the kubeconfig's. */
export async function runExecPlugin(exec: unknown, folder: string): Promise<ExecCredential> {
  const { apiVersion, command, args, env, interactiveMode } = parseAs(pluginSchema, exec, 'its plugin');
  // Piped input is the command's own, such as the events to replay.
  const interactive = interactiveMode !== 'Never' && process.stdin.isTTY === true;
  const plugin = spawn(basename(command) === command ? command : resolve(folder, command), args ?? [], {
    stdio: [interactive ? 'inherit' : 'ignore', 'pipe', 'inherit'],
    env: {
      ...process.env,
      ...Object.fromEntries((env ?? []).map(({ name, value }) => [name, value])),
      KUBERNETES_EXEC_INFO: JSON.stringify({ apiVersion, kind: 'ExecCredential', spec: { interactive } }),
    },
  });
  // A parser's message would quote the output, which holds secrets.
  const [output] = await Promise.all([json(plugin.stdout).catch(() => undefined), once(plugin, 'close')]);
  if (plugin.exitCode !== 0)
    throw new Error(`its plugin ${command} ended with ${plugin.exitCode ?? plugin.signalCode}`);
  const { data } = z.object({ status: credentialSchema }).safeParse(output);
  if (!data) throw new Error(`its plugin ${command} printed no ExecCredential`);
  return data.status;
}
