import { expect, test } from 'vitest';
import { parseProviderId } from '../../../lib/kube/nodes.ts';

test.each([
  ['aws:///us-east-1a/i-0abc1234', 'i-0abc1234'],
  ['aws:////i-0abc1234', 'i-0abc1234'],
  ['i-0abc1234', 'i-0abc1234'],
  ['aws:///us-east-1a/0123/fargate-ip-10-0-0-1.ec2.internal', undefined],
  ['eks-hybrid:///us-east-1/prod/i-0abc1234', undefined],
  ['', undefined],
])('the providerID "%s" names the instance %s', (providerId, expected) => {
  expect(parseProviderId(providerId)).toBe(expected);
});
