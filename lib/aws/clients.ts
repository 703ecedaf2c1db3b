import type { EKSClient } from '@aws-sdk/client-eks';
import { parseArnRegion } from '../primitives/arn.ts';
import { remember } from '../primitives/collections.ts';
import type { Account } from './account.ts';
import { CLIENT_SETTINGS } from './call.ts';

type Settings = typeof CLIENT_SETTINGS &
  Pick<EKSClient['config'], 'credentials'> & { region: string | (() => Promise<string>) };

/** Makes an account's client of a service on first use, so that a function that never needs it does not bundle it. */
export function openClients<Client>(
  make: (settings: Settings) => Client,
): (account: Account, region?: string) => Client {
  const made = new WeakMap<EKSClient, Map<string | undefined, Client>>();
  return ({ eks }, region) => {
    const regional = remember(made, eks, () => new Map<string | undefined, Client>());
    const { credentials, region: own } = eks.config;
    return remember(regional, region, () => make({ ...CLIENT_SETTINGS, credentials, region: region ?? own }));
  };
}

/** The region that an ARN names, or undefined for a plain name. */
export function parseRegion(nameOrArn: string): string | undefined {
  return nameOrArn.startsWith('arn:') ? parseArnRegion(nameOrArn) : undefined;
}

/** The region in the address of an Amazon Managed Service for Prometheus workspace. */
export function parseWorkspaceRegion({ hostname }: URL): string | undefined {
  return /(?:^|\.)aps-workspaces(?:-fips)?\.([a-z0-9-]+)\./.exec(hostname)?.[1];
}
