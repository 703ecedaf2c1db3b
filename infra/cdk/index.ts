export type { PoolkeeperConfig } from './config.ts';
export { PoolkeeperMember, type PoolkeeperMemberProps } from './member.ts';
export { Poolkeeper, type PoolkeeperProps } from './poolkeeper.ts';
