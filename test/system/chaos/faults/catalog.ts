import type { TopologyName } from '../../history/deployment.js';
import { failoverFaults } from './failovers.js';
import type { Fault } from './fault.js';
import { holderFaults } from './holders.js';
import { networkFaults } from './network.js';
import { reshardingFaults } from './resharding.js';
import { serverFaults } from './servers.js';
import { workerFaults } from './workers.js';

const all = {
  ...workerFaults,
  ...holderFaults,
  ...serverFaults,
  ...networkFaults,
  ...failoverFaults,
  ...reshardingFaults,
};

export type FaultName = keyof typeof all;
export const FAULTS: Record<FaultName, Fault> = all;
export const FAULT_NAMES = Object.keys(all) as FaultName[];

export function possibleOn(topology: TopologyName, names: readonly FaultName[]): FaultName[] {
  return names.filter((name) => FAULTS[name].on?.includes(topology) ?? true);
}
