import { Token } from 'aws-cdk-lib';
import { fillInValues, toStandIn } from '../../lib/config/deferred.ts';
import { MAX_CONFIG_BYTES, parseConfig } from '../../lib/config/load.ts';
import type { Config, ConfigFile } from '../../lib/config/schema.ts';
import { InputError } from '../../lib/primitives/errors.ts';
import { readTextSync } from '../../lib/text/read.ts';

/** Their values share a function's 4 KB of environment. */
const MAX_TOKENS = 24;

/** The configuration, with the keys of poolkeeper.yaml. Names, regions and ARNs in it may be unresolved tokens. */
export type PoolkeeperConfig = ConfigFile;

export interface PreparedConfig {
  /** Validated, and with its tokens in place. */
  config: Config;
  /** What the functions are given. It holds a stand-in for each token. */
  text: string;
  /** The token that each stand-in is for. */
  deferred: Record<string, string>;
}

export function prepareConfig(given: string | PoolkeeperConfig): PreparedConfig {
  if (typeof given === 'string') {
    const text = readTextSync(given, MAX_CONFIG_BYTES);
    return { config: parseConfig(text, given), text, deferred: {} };
  }
  const standIns = new Map<string, string>();
  const isTopic = (value: string): boolean =>
    [given.deployment, given.defaults, given.clusters].flat().some((each) => each?.alarmTopicArns?.includes(value));
  const text = JSON.stringify(
    given,
    (key, value: unknown) => {
      if (!Token.isUnresolved(value)) return value;
      if (typeof value !== 'string' || value === given.name)
        throw new InputError(`The configuration's "${key}" cannot be a token.`);
      const isOperator = given.deployment?.operatorRoleArns?.includes(value);
      const standIn =
        standIns.get(value) ??
        toStandIn(value, (isOperator && 'roleArn') || (isTopic(value) && 'sns') || key, standIns.size);
      standIns.set(value, standIn);
      return standIn;
    },
    1,
  );
  if (standIns.size > MAX_TOKENS) {
    throw new InputError(
      `The configuration holds ${standIns.size} tokens, and at most ${MAX_TOKENS} fit in a function's environment. Use plain names, or a selector.`,
    );
  }
  if (Buffer.byteLength(text) > MAX_CONFIG_BYTES)
    throw new InputError('The configuration is larger than the limit of 1 MiB.');
  const deferred = Object.fromEntries([...standIns].map(([token, standIn]) => [standIn, token]));
  return { config: fillInValues(parseConfig(text, 'config'), deferred), text, deferred };
}
