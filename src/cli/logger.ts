import { type Logger, pino } from 'pino';
import { prettyFactory } from 'pino-pretty';
import { print, printable } from './output.js';

/** JSON lines, or readable ones on a terminal. */
export function standardLogger(): Logger {
  // JSON leaves some controls as they are, and `kubectl logs` ends on a terminal too.
  if (!process.stdout.isTTY)
    return pino({ hooks: { streamWrite: (line) => `${printable(line.trimEnd())}\n` } });
  const prettify = prettyFactory({
    colorize: false,
    singleLine: true,
    ignore: 'pid,hostname',
    translateTime: 'SYS:HH:MM:ss.l',
  });
  return pino({}, { write: (line: string) => print(prettify(line).trimEnd().split('\n')) });
}
