import { Command, InvalidArgumentError } from 'commander';
import ms, { type StringValue } from 'ms';

export interface DemoOptions {
  trace?: string;
  /** Milliseconds. */
  ttl?: number;
  keep?: boolean;
}

export function parseOptions(): DemoOptions {
  return new Command('npm run demo --')
    .description('Runs the same reads under plain cache-aside and under Forewarm, on a private Redis.')
    .option('--trace <file>', 'replay product ids, one a line, from a text or .gz file')
    .option('--ttl <duration>', 'how long a product stays fresh (default: 3s, or 1h with --trace)', parseTtl)
    .option('--keep', "afterwards keep Forewarm under load, and print the live page's address")
    .parse()
    .opts<DemoOptions>();
}

function parseTtl(text: string): number {
  const ttlMs = /[a-z]$/i.test(text) ? Math.round(ms(text as StringValue)) : Number.NaN;
  if (ttlMs > 0) return ttlMs;
  throw new InvalidArgumentError('Give a positive duration with a unit, such as 3s or 10m.');
}
