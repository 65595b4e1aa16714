import { clearLine, cursorTo } from 'node:readline';
import { Presets, SingleBar } from 'cli-progress';
import type { Operator } from '../../admin/operator.js';
import { ForewarmError, messageOf } from '../../errors.js';
import type { KeyMatch } from '../../keys/key-text.js';
import { abortable } from '../../reader/hit/read-options.js';
import { inputLines } from '../input-lines.js';
import { type Answer, keyFinder, withKeys } from '../operate.js';
import type { KeyFlags } from '../options.js';
import { warn } from '../output.js';
import { count, duration } from '../views/format.js';
import { WarmLanes } from '../warm-lanes.js';

export interface WarmFlags extends KeyFlags {
  encoding: string;
}

export async function warm(file: string, flags: WarmFlags): Promise<void> {
  if (file === '-' && process.stdin.isTTY) {
    throw new ForewarmError('INVALID_CONFIG', 'Name a file of keys, or pipe them in');
  }
  await withKeys(flags, (operator) => warmFrom(operator, file, flags));
}

async function warmFrom(operator: Operator, file: string, flags: WarmFlags): Promise<Answer> {
  const find = keyFinder(operator, flags);
  const startedAt = performance.now();
  // It draws only on a terminal. The input is streamed, so the total grows until its end has been read.
  const bar = new SingleBar(
    {
      format: '{bar} {value} of {total} keys read so far, {duration_formatted}',
      clearOnComplete: true,
      linewrap: true,
      forceRedraw: true,
    },
    Presets.shades_classic,
  );
  let accepted = 0;
  let rejected = 0;

  function failed(line: number, error: unknown): void {
    if (process.stderr.isTTY) {
      cursorTo(process.stderr, 0);
      clearLine(process.stderr, 0);
    }
    warn(`line ${line}: ${messageOf(error)}`);
  }
  function progressed(): void {
    const { loaded, absent, failed } = lanes.counts;
    bar.setTotal(accepted);
    bar.update(loaded + absent + failed);
  }
  async function feed(): Promise<void> {
    for await (const { number, text } of inputLines(file, flags.encoding)) {
      let match: KeyMatch;
      try {
        match = await find(withoutControls(text));
      } catch (error) {
        if ((error as ForewarmError).code !== 'INVALID_PARAMS') throw error;
        rejected++;
        failed(number, error);
        continue;
      }
      accepted++;
      await lanes.add(match, number);
    }
    await lanes.finish();
  }

  const lanes = new WarmLanes(operator.reader, { progressed, failed });
  bar.start(1, 0);
  try {
    // A pipe may be silent for long, and a failure must not wait for its next line.
    await abortable(feed(), lanes.signal);
  } finally {
    bar.stop();
  }
  if (accepted + rejected === 0) warn('warning: the input holds no keys');
  const counts = { ...lanes.counts, rejected };
  const summary = Object.entries(counts).map(([name, value]) => `${count(value)} ${name}`);
  return {
    json: counts,
    lines: [`${summary.join(', ')}, in ${duration(performance.now() - startedAt)}`],
    failed: counts.failed + rejected > 0,
  };
}

function withoutControls(text: string): string {
  // No key is spelled with one. It means a second column or a wrong encoding, which a string param would swallow.
  if (/\p{Cc}/u.test(text)) {
    throw new ForewarmError(
      'INVALID_PARAMS',
      `${text.slice(0, 100)} holds a tab or a control character. Give one key a line, and check --encoding`,
    );
  }
  return text;
}
