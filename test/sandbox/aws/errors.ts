import type { Answer } from '../front.ts';
import type { AwsCall } from './call.ts';
import { awsError } from './lifecycle.ts';
import { ec2Error } from './query.ts';

/** An error in the form that the call's protocol has for one. */
export function toErrorAnswer({ service }: AwsCall, code: string, message: string, status: number): Answer {
  if (service === 'ec2') return ec2Error(code, message, status);
  if (['autoscaling', 'iam', 'sns', 'sts'].includes(service))
    return awsError(code, message.replaceAll('&', '&amp;').replaceAll('<', '&lt;'), status);
  const headers = { 'x-amzn-errortype': code, 'content-type': 'application/json' };
  return { status, headers, body: JSON.stringify({ __type: code, message }) };
}
