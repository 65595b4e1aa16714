import { type Command, InvalidArgumentError, Option } from 'commander';

/** The values of `redisOptions`. A flag beats the environment, which beats the entry's definition. */
export interface RedisFlags {
  redis?: string;
  queueRedis?: string;
  prefix?: string;
}

export function redisOptions(): Option[] {
  return [
    new Option('--redis <url>', 'the Redis to use').env('REDIS_URL'),
    new Option('--queue-redis <url>', 'the Redis of the queues (default: the same)').env('QUEUE_REDIS_URL'),
    new Option('--prefix <prefix>', 'the prefix of every Redis key').env('FOREWARM_PREFIX'),
  ];
}

export function parsePort(text: string): number {
  if (/^\d+$/.test(text) && Number(text) <= 65_535) return Number(text);
  throw new InvalidArgumentError('A port is a whole number from 0 to 65535.');
}

export interface OperatorFlags extends RedisFlags {
  entry?: string;
  json?: boolean;
}

export interface KeyFlags extends OperatorFlags {
  params?: string;
  pattern?: string;
  keyVersion?: number;
}

export interface ListFlags extends KeyFlags {
  csv?: boolean;
  encoding: string;
}

/** Adds a command that looks at the fleet, and needs only Redis. */
export function fleetCommand(program: Command, name: string): Command {
  return operatorCommand(program, name, "take Redis and the prefix from this worker's entry file");
}

/** Adds a command that takes keys, and so needs their definitions. */
export function keyCommand(program: Command, name: string): Command {
  return operatorCommand(
    program,
    name,
    'the entry file that defines the keys (default: jobs/index.ts or .js)',
  )
    .option('--params <json>', 'the params that the pattern does not name')
    .option('--pattern <pattern>', 'the pattern that is meant, where two fit')
    .option('--key-version <number>', 'the version that is meant (default: the highest)', parseCount);
}

/** Adds a command that can take a list of keys. */
export function listCommand(program: Command, name: string): Command {
  return keyCommand(program, name)
    .option('--csv', 'the input is an export whose header names the params of --pattern')
    .option('--encoding <name>', 'of the input, such as utf-16le or windows-1252', 'utf-8')
    .hook('preAction', (command) => {
      const { csv, pattern } = command.opts<ListFlags>();
      if (csv && !pattern)
        command.error("error: --csv needs the pattern, such as --pattern 'sku:{shop}:{id}'");
    });
}

function operatorCommand(program: Command, name: string, aboutEntry: string): Command {
  const command = program.command(name).option('--json', 'print JSON');
  for (const option of redisOptions()) command.addOption(option.helpGroup('Connection:'));
  return command.addOption(
    new Option('--entry <file>', aboutEntry).env('FOREWARM_ENTRY').helpGroup('Connection:'),
  );
}

export function parseCount(text: string): number {
  if (/^[1-9]\d{0,9}$/.test(text)) return Number(text);
  throw new InvalidArgumentError('Give a whole number from 1 up.');
}
