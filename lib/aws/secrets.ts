import { GetSecretValueCommand, SecretsManagerClient } from '@aws-sdk/client-secrets-manager';
import { GetParameterCommand, SSMClient } from '@aws-sdk/client-ssm';
import type { SecretReference } from '../config/aws-values.ts';
import type { Aws } from './account.ts';
import { call } from './call.ts';
import { openClients, parseRegion } from './clients.ts';

const openSecretsManager = openClients((settings) => new SecretsManagerClient(settings));
const openSsm = openClients((settings) => new SSMClient(settings));

/** The value, without the line end that a shell leaves on it. No error holds any of it. */
export async function readSecret(aws: Aws, { secret, parameter = '' }: SecretReference): Promise<string> {
  const value = (secret ? await readSecretValue(aws, secret) : await readParameterValue(aws, parameter))?.trim();
  if (!value) throw new Error(`${secret ?? parameter} holds no text`);
  return value;
}

async function readSecretValue(aws: Aws, SecretId: string): Promise<string | undefined> {
  const pending = openSecretsManager(aws, parseRegion(SecretId)).send(
    new GetSecretValueCommand({ SecretId }),
    aws.options,
  );
  return (await call('secretsmanager:GetSecretValue', pending)).SecretString;
}

async function readParameterValue(aws: Aws, Name: string): Promise<string | undefined> {
  const pending = openSsm(aws, parseRegion(Name)).send(
    new GetParameterCommand({ Name, WithDecryption: true }),
    aws.options,
  );
  return (await call('ssm:GetParameter', pending)).Parameter?.Value;
}
