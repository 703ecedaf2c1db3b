export function parseArnRegion(arn: string): string | undefined {
  return arn.split(':')[3];
}

export function parseArnAccount(arn: string): string | undefined {
  return arn.split(':')[4];
}
