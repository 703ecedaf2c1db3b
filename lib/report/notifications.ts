import { createHash, createHmac } from 'node:crypto';
import * as z from 'zod';
import type { Aws } from '../aws/account.ts';
import { publishToTopic, putEvent } from '../aws/publish.ts';
import { readSecret } from '../aws/secrets.ts';
import { type Notification, notificationSchema } from '../cluster/formats/notification.ts';
import type { SecretReference } from '../config/aws-values.ts';
import type { Receiver } from '../config/notifications.ts';
import { SECOND } from '../primitives/time.ts';
import { shorten, toPrintable } from '../text/printable.ts';
import { post } from '../web/post.ts';

/** Drain steps share the batch that a notification is in, and its acknowledgement. */
const TIMEOUT = 2 * SECOND;
/** SNS refuses a longer one. */
const MAX_SUBJECT = 99;

/** Returns the notifications that did not arrive, each with the error that says why. */
export async function deliver(
  aws: Aws,
  receiver: Receiver,
  deployment: string,
  notifications: Notification[],
): Promise<Map<Notification, unknown>> {
  const failures = new Map<Notification, unknown>();
  const attempt = (some: Notification[], sending: Promise<unknown>): Promise<unknown> =>
    sending.catch((error: unknown) => some.map((each) => failures.set(each, error)));
  const { slack, webhook, sns, eventBridge = '' } = receiver;
  if (slack) {
    await attempt(
      notifications,
      readAddress(aws, slack).then((url) => send(url, buildSlackMessage(notifications), {})),
    );
    return failures;
  }
  const secrets = webhook && Promise.all([readAddress(aws, webhook.address), readSecret(aws, webhook.signingKey)]);
  const sendOne = async (notification: Notification): Promise<void> => {
    const { id, body } = encodeNotification(notification, deployment);
    const { cluster, work, stage } = notification;
    if (sns) return publishToTopic(aws, sns, { subject: buildSubject(notification), body }, { cluster, work, stage });
    if (!secrets) return putEvent(aws, eventBridge, 'Poolkeeper Notification', body);
    const [url, key] = await secrets;
    return send(url, body, signNotification(id, body, key));
  };
  await Promise.all(notifications.map((notification) => attempt([notification], sendOne(notification))));
  return failures;
}

/** Its id stays the same when it is sent again. */
function encodeNotification(notification: Notification, deployment: string): { id: string; body: string } {
  const fields = { deployment, ...z.encode(notificationSchema, notification) };
  const id = createHash('sha256').update(JSON.stringify(fields)).digest('hex').slice(0, 32);
  return { id, body: JSON.stringify({ version: 1, id, ...fields }) };
}

/** What an email shows first. A cluster's id is plain ASCII, as SNS asks. */
function buildSubject({ cluster, work, stage }: Notification): string {
  const [start, end] = ['Poolkeeper on ', `: ${work} ${stage}`];
  return `${start}${shorten(cluster, MAX_SUBJECT - start.length - end.length)}${end}`;
}

/** One message for them all, since Slack takes about one a second. Nothing in it can mention anyone or make a link. */
function buildSlackMessage(notifications: Notification[]): string {
  const lines = notifications.map(({ cluster, pool, node, instanceId, work, stage, text }) =>
    toPrintable(`${[cluster, pool, node ?? instanceId].filter(Boolean).join(' / ')}: ${work} ${stage}: ${text}`),
  );
  const text = lines.join('\n').replaceAll('&', '&amp;').replaceAll('<', '&lt;').replaceAll('>', '&gt;');
  return JSON.stringify({ text, mrkdwn: false, unfurl_links: false, unfurl_media: false });
}

/** The headers of the Standard Webhooks specification. */
function signNotification(id: string, body: string, key: string): Record<string, string> {
  const timestamp = String(Math.floor(Date.now() / SECOND));
  const bytes = key.startsWith('whsec_') ? Buffer.from(key.slice('whsec_'.length), 'base64') : key;
  const signature = createHmac('sha256', bytes).update(`${id}.${timestamp}.${body}`).digest('base64');
  return { 'webhook-id': id, 'webhook-timestamp': timestamp, 'webhook-signature': `v1,${signature}` };
}

async function readAddress(aws: Aws, reference: SecretReference): Promise<URL> {
  const text = await readSecret(aws, reference);
  const url = URL.canParse(text) ? new URL(text) : undefined;
  if (url?.protocol.startsWith('http') && !url.username && !url.password) return url;
  throw new Error(`${reference.secret ?? reference.parameter} holds no http or https address without a password`);
}

/** The answer is not quoted, since it may repeat the address. */
async function send(url: URL, body: string, headers: Record<string, string>): Promise<void> {
  const { status } = await post({ url, body, headers: { 'content-type': 'application/json', ...headers } }, TIMEOUT);
  if (status >= 300) throw new Error(`the receiver answered ${status}`);
}
