import { randomInt } from 'node:crypto';
import { Command } from 'commander';
import { z } from 'zod';
import { withPrivateRedis } from '../../scripts/load/private-redis.js';
import { evictLeases } from './evictions.js';
import { describeRun } from './report.js';
import { runHistory } from './run.js';

const command = new Command('npm run history --')
  .description('Checks guarantees 1, 3, 4 and 6 on a random history, on a private Redis.')
  .option('--operations <count>', 'how many calls to make', Number, 1_000_000)
  .option('--seed <number>', 'fixes the random draws', Number, randomInt(2 ** 31))
  .parse();
const parsed = z.object({ operations: z.int().positive(), seed: z.int() }).safeParse(command.opts());
const options = parsed.success ? parsed.data : command.error(z.prettifyError(parsed.error));

console.log(`Running with seed ${options.seed}`);
await withPrivateRedis(async (redis) => {
  const result = await runHistory({ ...options, connection: { redis }, faults: evictLeases(redis) });
  console.log(describeRun(result));
  process.exitCode = result.violations.length > 0 ? 1 : 0;
});
