import { setTimeout as sleep } from 'node:timers/promises';
import type { Random } from 'random';
import type { RedisServer } from '../../../../scripts/redis-server.js';
import type { Deployment, TopologyName } from '../../history/deployment.js';
import type { FaultContext } from '../../history/run.js';

export interface Scene extends Deployment, Pick<FaultContext, 'fleet'> {
  readonly topology: TopologyName;
  readonly random: Random;
}

export interface Fault {
  /** Default: every topology. */
  readonly on?: readonly TopologyName[];
  /** Only around such a fault may two loads of a key overlap. */
  readonly losesLeases?: true;
  /** Resolves once the fault has healed. */
  inflict(scene: Scene): Promise<unknown>;
}

export const UNREPLICATED: readonly TopologyName[] = ['standalone', 'split'];

export function pick<T>({ random }: Scene, choices: readonly T[] = []): T {
  const choice = random.choice([...choices]);
  if (choice === undefined) throw new Error('The fault found nothing to act on');
  return choice;
}

export async function pickPrimary(scene: Scene): Promise<RedisServer> {
  return pick(scene, await scene.withRole('master'));
}

export function linger({ random }: Scene, atMostMs: number): Promise<void> {
  return sleep(random.int(100, atMostMs));
}
