import { randomInt } from 'node:crypto';
import { Command, Option } from 'commander';
import { z } from 'zod';
import { stopChildren } from '../../../bench/harness/children.js';
import { exitOnSignals } from '../../../bench/harness/private-redis.js';
import { TOPOLOGIES } from '../history/deployment.js';
import { passed } from '../history/run.js';
import { FAULT_NAMES, possibleOn } from './faults/catalog.js';
import { describeChaos, describeRecovery, describeTally } from './report.js';
import { type Incident, runChaos } from './run.js';

const command = new Command('npm run chaos --')
  .description('Checks guarantees 1, 3, 4, 5 and 6 under seeded faults, on private Redis servers.')
  .option('--minutes <number>', 'how long, divided among the topologies', Number, 20)
  .option('--seed <number>', 'fixes the faults and the random draws', Number, randomInt(2 ** 31))
  .addOption(new Option('--topology <names...>', 'only these set-ups').choices(TOPOLOGIES))
  .addOption(new Option('--faults <names...>', 'only these faults').choices(FAULT_NAMES))
  .parse();
const parsed = z
  .object({
    minutes: z.number().positive(),
    seed: z.int(),
    topology: z.array(z.enum(TOPOLOGIES)).default([...TOPOLOGIES]),
    faults: z.array(z.enum(FAULT_NAMES)).default(FAULT_NAMES),
  })
  .safeParse(command.opts());
const options = parsed.success ? parsed.data : command.error(z.prettifyError(parsed.error));
const { minutes, seed } = options;

const legs = options.topology
  .map((topology) => ({ topology, faults: possibleOn(topology, options.faults) }))
  .filter(({ faults }) => faults.length > 0);
if (legs.length === 0) command.error('None of these faults can happen on these topologies');

// A worker that is frozen would not notice that this process has gone.
exitOnSignals(stopChildren);

const incidents: Incident[] = [];
const failed: string[] = [];
for (const { topology, faults } of legs) {
  console.log(`\nRunning on ${topology} with seed ${seed}`);
  const result = await runChaos({
    topology,
    seed,
    faults,
    durationMs: (minutes * 60_000) / legs.length,
    onRecovery: (incident) => console.log(`  ${describeRecovery(incident)}`),
  });
  console.log(describeChaos(result));
  incidents.push(...result.incidents);
  if (!passed(result)) failed.push(topology);
}

console.log(`\n${describeTally(incidents)}`);
console.log(
  failed.length > 0 ? `FAILED. Rerun with --seed ${seed} --topology ${failed.join(' ')}` : 'Passed',
);
process.exitCode = failed.length > 0 ? 1 : 0;
