import { availableParallelism, cpus } from 'node:os';
import { Argument, Command, InvalidArgumentError, Option } from 'commander';
import { backlog } from './backlog/backlog.js';
import { cold } from './cold/cold.js';
import { composition } from './composition/composition.js';
import { cost } from './cost/cost.js';
import { films } from './films/films.js';
import { fleet } from './fleet/fleet.js';
import { CLIENTS } from './harness/contender.js';
import { withPrivateRedis } from './harness/private-redis.js';
import type { BenchOptions } from './harness/rounds.js';
import { hot } from './hot/hot.js';
import { holders } from './local/holders.js';
import { local } from './local/local.js';
import { metrics } from './metrics/metrics.js';
import { OVERLOAD_DEFAULTS, overload } from './overload/overload.js';
import { peers } from './peers/peers.js';
import { refresh, scaling } from './refresh/refresh.js';
import { rolling } from './rolling/rolling.js';
import { shapes } from './shapes/shapes.js';
import { sizes } from './sizes/sizes.js';
import { tags } from './tags/tags.js';
import { theory } from './theory/theory.js';
import { TRACE_DEFAULTS, trace } from './trace/trace.js';
import { warm } from './warm/warm.js';

const BENCHMARKS = {
  fleet,
  cold,
  films,
  peers,
  shapes,
  trace,
  overload,
  theory,
  local,
  holders,
  tags,
  composition,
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

function parseCount(text: string): number {
  if (/^[1-9]\d*$/.test(text)) return Number(text);
  throw new InvalidArgumentError('Give a whole number, 1 or more.');
}

await new Command('npm run bench --')
  .description('Compares Forewarm with other ways of caching, on a private Redis.')
  .addArgument(new Argument('<benchmark>').choices(Object.keys(BENCHMARKS)))
  .option(
    '--rounds <count>',
    'how often each contender is measured (default: 3; trace: 1; overload runs once)',
    parseCount,
  )
  .option('--trace <file>', 'for trace and hot: product ids to replay, one a line, as text or .gz')
  .option(
    '--reads <count>',
    'for trace: how many reads to measure, at its end; those before are the warm-up',
    parseCount,
    TRACE_DEFAULTS.reads,
  )
  .option('--only <names...>', 'for trace and overload: the contenders to run, by parts of their names')
  .addOption(
    new Option('--client <kind>', `for trace: the peers' Redis client`)
      .choices(CLIENTS)
      .default(TRACE_DEFAULTS.client),
  )
  .option('--delay <ms>', 'for trace: time added to each round trip to Redis', parseCount)
  .option(
    '--origin <ms>',
    `for trace: how long an origin call takes (default: ${TRACE_DEFAULTS.origin})`,
    parseCount,
  )
  .option('--deadline <ms>', 'for overload: how long a read may take', parseCount, OVERLOAD_DEFAULTS.deadline)
  .option(
    '--loads <percents...>',
    `for overload: the offered loads, in percent of the origin's capacity (default: ${OVERLOAD_DEFAULTS.loads.join(' ')})`,
    (text, earlier: number[] = []) => [...earlier, parseCount(text)],
  )
  .option('--ttl <seconds>', 'for films and trace: the TTL', parseCount)
  .option('--expiries <count>', 'for films: how many TTLs each contender runs for', parseCount)
  .option('--users <count>', 'for films: concurrent users', parseCount)
  .option(
    '--rate <count>',
    `for films: requests a second from each user; for trace: reads a second (default: ${TRACE_DEFAULTS.rate})`,
    parseCount,
  )
  .option('--redraw', 'for films: report and plot the saved run with these options, without running')
  .showHelpAfterError()
  .action((name: keyof typeof BENCHMARKS, options: Partial<BenchOptions>, command: Command) => {
    if (name === 'trace' && options.trace === undefined) command.error('error: trace needs --trace <file>');
    const rounds = options.rounds ?? (name === 'trace' ? 1 : 3);
    console.log(`Node.js ${process.version} on ${availableParallelism()} cores of ${cpus()[0]?.model}`);
    return withPrivateRedis((redisUrl) => BENCHMARKS[name]({ ...options, redisUrl, rounds }));
  })
  .parseAsync();
