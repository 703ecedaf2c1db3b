import { refer, renderBlock } from './blocks.ts';

export function renderOutput(name: string, description: string, value: unknown): string {
  return renderBlock(`output "${name}"`, { description, value });
}

// Each value is an output of its own, so that whatever refers to one depends on no more than that.

export function renderRoleOutputs(label: string, what: string): string[] {
  return [
    renderOutput(`${label}_role_arn`, `The ARN of ${what}.`, refer(`aws_iam_role.${label}`, 'arn')),
    renderOutput(`${label}_role_name`, `The name of ${what}.`, refer(`aws_iam_role.${label}`, 'name')),
  ];
}

export function renderQueueOutputs(label: string, what: string): string[] {
  return [
    renderOutput(`${label}_queue_arn`, `The ARN of ${what}.`, refer(`aws_sqs_queue.${label}`, 'arn')),
    renderOutput(`${label}_queue_url`, `The URL of ${what}.`, refer(`aws_sqs_queue.${label}`, 'url')),
  ];
}
