import { randomInt } from 'node:crypto';
import { Command, Option } from 'commander';
import { z } from 'zod';
import { TOPOLOGIES, withDeployment } from './deployment.js';
import { evictLeases } from './evictions.js';
import { describeRun } from './report.js';
import { passed, runHistory } from './run.js';

const command = new Command('npm run history --')
  .description('Checks guarantees 1, 3, 4 and 6 on a random history, on a private Redis.')
  .option('--operations <count>', 'how many calls to make', Number, 1_000_000)
  .option('--seed <number>', 'fixes the random draws', Number, randomInt(2 ** 31))
  .addOption(new Option('--topology <name>', 'which Redis set-up').choices(TOPOLOGIES).default('standalone'))
  .parse();
const parsed = z
  .object({ operations: z.int().positive(), seed: z.int(), topology: z.enum(TOPOLOGIES) })
  .safeParse(command.opts());
const options = parsed.success ? parsed.data : command.error(z.prettifyError(parsed.error));

console.log(`Running with seed ${options.seed}`);
const result = await withDeployment(options.topology, (deployment) =>
  runHistory({ ...options, connection: deployment.connection, faults: evictLeases(deployment) }),
);
console.log(describeRun(result));
process.exitCode = passed(result) ? 0 : 1;
