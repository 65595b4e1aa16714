import { type Logger, pino } from 'pino';
import { prettyFactory } from 'pino-pretty';
import { print } from './output.js';

/** JSON lines, or readable ones on a terminal. */
export function standardLogger(): Logger {
  if (!process.stdout.isTTY) return pino();
  const prettify = prettyFactory({
    colorize: false,
    singleLine: true,
    ignore: 'pid,hostname',
    translateTime: 'SYS:HH:MM:ss.l',
  });
  return pino({}, { write: (line: string) => print(prettify(line).trimEnd().split('\n')) });
}
