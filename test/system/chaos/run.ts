import { createReader } from 'forewarm';
import { pino } from 'pino';
import { Random } from 'random';
import { type Deployment, type TopologyName, withDeployment } from '../history/deployment.js';
import { now } from '../history/fleet/journal.js';
import { type FaultContext, type RunResult, runHistory } from '../history/run.js';
import { FAULTS, type FaultName } from './faults/catalog.js';
import { linger } from './faults/fault.js';
import { expectRecovery } from './recovery.js';

const MOST_CALM_MS = 400;
/** For cold processes, before any fault. No guarantee bounds that. */
const WARM_UP_MS = 40_000;

/** Times are on the history's clock. */
export interface Incident {
  readonly fault: FaultName;
  readonly began: number;
  healed?: number;
  recovered?: number;
}

export interface ChaosOptions {
  readonly topology: TopologyName;
  readonly seed: number;
  /** Dealt in shuffled rounds, so that each comes as often as any other. */
  readonly faults: readonly FaultName[];
  /** Default: one round. */
  readonly durationMs?: number;
  readonly onRecovery?: (incident: Required<Incident>) => void;
}

export interface ChaosResult extends RunResult {
  readonly incidents: readonly Incident[];
}

/** Checks a paced history while faults come one at a time, and that the fleet recovers from each. */
export async function runChaos(options: ChaosOptions): Promise<ChaosResult> {
  const { topology, seed, durationMs } = options;
  const incidents: Incident[] = [];
  const run = (deployment: Deployment) =>
    runHistory({
      connection: deployment.connection,
      seed,
      durationMs,
      paced: true,
      faults: (context) => inflictFaults(options, deployment, context, incidents),
    });
  return { ...(await withDeployment(topology, run, { breakable: true })), incidents };
}

async function inflictFaults(
  { topology, seed, faults, durationMs, onRecovery }: ChaosOptions,
  deployment: Deployment,
  { fleet, signal, losingLeases }: FaultContext,
  incidents: Incident[],
): Promise<void> {
  const dealer = new Random(`${seed} ${topology}`);
  const probe = createReader({ ...deployment.connection, logger: pino({ level: 'silent' }) });
  try {
    await expectRecovery(probe, fleet, WARM_UP_MS);
    do {
      for (const fault of dealer.shuffle([...faults])) {
        // Its own draws, so that how many one fault takes does not change those that follow.
        const scene = { ...deployment, topology, fleet, random: new Random(dealer.int(0, 2 ** 31)) };
        await linger(scene, MOST_CALM_MS);
        if (signal.aborted) return;
        const incident: Incident = { fault, began: now() };
        incidents.push(incident);
        const { inflict, losesLeases } = FAULTS[fault];
        await (losesLeases ? losingLeases(() => inflict(scene)) : inflict(scene));
        incident.healed = now();
        await expectRecovery(probe, fleet);
        incident.recovered = now();
        onRecovery?.(incident as Required<Incident>);
      }
    } while (durationMs !== undefined);
  } finally {
    await probe.close();
  }
}
