import { availableParallelism, cpus } from 'node:os';
import { Argument, Command, InvalidArgumentError } from 'commander';
import { withPrivateRedis } from '../scripts/load/private-redis.js';
import { backlog } from './backlog.js';
import { cold } from './cold.js';
import { cost } from './cost.js';
import { films } from './films.js';
import { fleet } from './fleet.js';
import { hits } from './hits.js';
import { hot } from './hot.js';
import { local } from './local.js';
import { metrics } from './metrics.js';
import { refresh, scaling } from './refresh.js';
import { rolling } from './rolling.js';
import type { BenchOptions } from './rounds.js';
import { sizes } from './sizes.js';
import { tags } from './tags.js';
import { warm } from './warm.js';

const BENCHMARKS = {
  fleet,
  cold,
  films,
  hits,
  local,
  tags,
  refresh,
  scaling,
  hot,
  warm,
  metrics,
  backlog,
  rolling,
  cost,
  sizes,
};

function parseRounds(text: string): number {
  if (/^[1-9]\d*$/.test(text)) return Number(text);
  throw new InvalidArgumentError('Give a whole number, 1 or more.');
}

await new Command('npm run bench --')
  .description('Compares Forewarm with other ways of caching, on a private Redis.')
  .addArgument(new Argument('<benchmark>').choices(Object.keys(BENCHMARKS)))
  .option('--rounds <count>', 'how often each contender is measured', parseRounds, 3)
  .option('--trace <file>', 'for hot: product ids to replay, one a line, as text or .gz')
  .option('--ttl <seconds>', 'for films: the TTL', parseRounds)
  .option('--expiries <count>', 'for films: how many TTLs each contender runs for', parseRounds)
  .option('--users <count>', 'for films: concurrent users', parseRounds)
  .option('--rate <count>', 'for films: requests a second from each user', parseRounds)
  .option('--redraw', 'for films: report and plot the saved run with these options, without running')
  .showHelpAfterError()
  .action((name: keyof typeof BENCHMARKS, options: Omit<BenchOptions, 'redisUrl'>) => {
    console.log(`Node.js ${process.version} on ${availableParallelism()} cores of ${cpus()[0]?.model}`);
    return withPrivateRedis((redisUrl) => BENCHMARKS[name]({ redisUrl, ...options }));
  })
  .parseAsync();
