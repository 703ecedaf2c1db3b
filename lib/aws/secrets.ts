import { GetSecretValueCommand, SecretsManagerClient } from '@aws-sdk/client-secrets-manager';
import { GetParameterCommand, SSMClient } from '@aws-sdk/client-ssm';
import type { SecretReference } from '../config/values.ts';
import type { Aws } from './account.ts';
import { call } from './call.ts';
import { clientsOf, regionIn } from './clients.ts';

const secretsOf = clientsOf((settings) => new SecretsManagerClient(settings));
const parametersOf = clientsOf((settings) => new SSMClient(settings));

/** The value, without the line end that a shell leaves on it. No error holds any of it. */
export async function readSecret(aws: Aws, { secret, parameter = '' }: SecretReference): Promise<string> {
  const value = (secret ? await secretValue(aws, secret) : await parameterValue(aws, parameter))?.trim();
  if (!value) throw new Error(`${secret ?? parameter} holds no text`);
  return value;
}

async function secretValue(aws: Aws, SecretId: string): Promise<string | undefined> {
  const pending = secretsOf(aws, regionIn(SecretId)).send(new GetSecretValueCommand({ SecretId }), aws.options);
  return (await call('secretsmanager:GetSecretValue', pending)).SecretString;
}

async function parameterValue(aws: Aws, Name: string): Promise<string | undefined> {
  const pending = parametersOf(aws, regionIn(Name)).send(
    new GetParameterCommand({ Name, WithDecryption: true }),
    aws.options,
  );
  return (await call('ssm:GetParameter', pending)).Parameter?.Value;
}
