import { InvalidArgumentError, Option } from 'commander';

/** The values of `redisOptions`. A flag beats the environment, which beats the entry's definition. */
export interface RedisFlags {
  redis?: string;
  prefix?: string;
}

export function redisOptions(): Option[] {
  return [
    new Option('--redis <url>', 'the Redis to use').env('REDIS_URL'),
    new Option('--prefix <prefix>', 'the prefix of every Redis key').env('FOREWARM_PREFIX'),
  ];
}

export function parsePort(text: string): number {
  if (/^\d+$/.test(text) && Number(text) <= 65_535) return Number(text);
  throw new InvalidArgumentError('A port is a whole number from 0 to 65535.');
}
