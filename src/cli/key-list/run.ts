import { clearLine, cursorTo } from 'node:readline';
import { Presets, SingleBar } from 'cli-progress';
import { definitionsOfPattern } from '../../admin/keys/fleet-keys.js';
import { paramsFromJson } from '../../admin/keys/json-form.js';
import type { Operator } from '../../admin/operator.js';
import { ForewarmError, messageOf } from '../../errors.js';
import type { KeyMatch } from '../../keys/key-text.js';
import { abortable } from '../../reader/hit/read-options.js';
import { keyFinder } from '../operate.js';
import type { ListFlags } from '../options.js';
import { warn } from '../output.js';
import { csvKeys } from './csv.js';
import { inputLines, type ListedKey } from './input-lines.js';
import { type BulkCall, type Counts, Lanes } from './lanes.js';

export interface ListJob<Name extends string> extends BulkCall<Name> {
  /** How many keys are finished, for the progress bar. */
  finished(counts: Counts<Name>): number;
}

/** An input that has this many bad lines before its first key is the wrong one. */
const MOST_BAD_AT_START = 1000;

/** Streams the keys of a file, or of standard input for `-`, into a bulk call. Bad lines are reported, and the rest go on. */
export async function runKeyList<Name extends string>(
  operator: Operator,
  file: string,
  flags: ListFlags,
  job: ListJob<Name>,
): Promise<Counts<Name> & { rejected: number }> {
  if (file === '-' && process.stdin.isTTY) {
    throw new ForewarmError(
      'INVALID_CONFIG',
      'Standard input is a terminal. Pipe the keys in, or see --help',
    );
  }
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
  const lanes: Lanes<Name> = new Lanes(job, {
    progressed() {
      bar.setTotal(accepted);
      bar.update(job.finished(lanes.counts));
    },
    failed: (line, error) => report(describe(line, error)),
  });

  async function feed(): Promise<void> {
    // Bad lines wait here until a good one shows that the input is not wrong as a whole.
    const unreported: string[] = [];
    for await (const listed of listedKeys(operator, file, flags)) {
      let match: KeyMatch | undefined;
      try {
        match = await listed.match();
        accepted++;
      } catch (error) {
        if ((error as ForewarmError).code !== 'INVALID_PARAMS') throw error;
        rejected++;
        unreported.push(describe(listed.line, error));
      }
      if (accepted > 0) unreported.splice(0).forEach(report);
      else if (rejected === MOST_BAD_AT_START) break;
      if (match) await lanes.add(match, listed.line);
    }
    if (unreported.length > 0) {
      const hint = flags.csv ? '' : '. For an export with a header, add --csv and --pattern';
      throw new ForewarmError(
        'INVALID_PARAMS',
        `No key in the ${rejected} lines read. At ${unreported[0]}${hint}`,
      );
    }
    await lanes.finish();
  }

  bar.start(1, 0);
  try {
    // A pipe may be silent for long, and a failure must not wait for its next line.
    await abortable(feed(), lanes.signal);
  } finally {
    bar.stop();
  }
  if (accepted === 0) warn('warning: the input holds no keys');
  return { ...lanes.counts, rejected };
}

async function* listedKeys(operator: Operator, file: string, flags: ListFlags): AsyncGenerator<ListedKey> {
  const lines = inputLines(file, flags.encoding);
  if (flags.csv) {
    const [definition] = definitionsOfPattern(operator.definitions, flags.pattern ?? '', flags.keyVersion);
    yield* csvKeys(lines, definition, paramsFromJson(flags.params ?? '{}'));
    return;
  }
  const find = keyFinder(operator, flags);
  for await (const { number, text } of lines) {
    const key = text.trim();
    if (key !== '') yield { line: number, match: () => find(withoutControls(key)) };
  }
}

function describe(line: number, error: unknown): string {
  return `line ${line}: ${messageOf(error)}`;
}

function report(problem: string): void {
  if (process.stderr.isTTY) {
    cursorTo(process.stderr, 0);
    clearLine(process.stderr, 0);
  }
  warn(problem);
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
