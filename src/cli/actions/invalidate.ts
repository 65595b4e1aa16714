import { knownKeys } from '../../admin/fleet/patterns.js';
import { invalidateKeys, invalidatePattern } from '../../admin/keys/invalidate.js';
import type { Operator } from '../../admin/operator.js';
import type { InvalidationCounts } from '../../index.js';
import { runKeyList } from '../key-list/run.js';
import { keyFinder, withFleet, withKeys } from '../operate.js';
import type { ListFlags } from '../options.js';
import { warn } from '../output.js';
import { count, countsText } from '../views/format.js';

export interface InvalidateFlags extends ListFlags {
  tag?: string[];
  all?: string;
  reload?: boolean;
}

interface Outcome {
  /** For programs. */
  readonly target: object;
  /** For people. */
  readonly description: string;
  readonly counts: InvalidationCounts & { readonly rejected?: number };
}

/** `argument` is a key; or a file, if it is `-` or the input is CSV. */
export function invalidate(argument: string, flags: InvalidateFlags): Promise<void> {
  return (flags.tag === undefined ? withKeys : withFleet)(flags, async (operator) => {
    const { target, description, counts } = await invalidateTarget(operator, argument, flags);
    // The invalidation stands, even if the queues' Redis is out.
    if (await deserted(operator).catch(() => false)) {
      warn('warning: no worker and no recent traffic here. Check --redis, --queue-redis and --prefix');
    } else if (flags.tag && counts.removed + counts.reloaded === 0) {
      warn(`warning: no entry is tagged ${flags.tag.join(' or ')}. Check the spelling`);
    }
    return {
      json: { invalidated: target, ...counts },
      lines: [`Invalidated ${description}: ${countsText(counts)}`],
      failed: Boolean(counts.rejected),
    };
  });
}

async function invalidateTarget(
  operator: Operator,
  argument: string,
  flags: InvalidateFlags,
): Promise<Outcome> {
  const { tag: tags, all: pattern, keyVersion, reload = false } = flags;
  if (tags !== undefined) {
    return {
      target: tags.length === 1 ? { tag: tags[0] } : { tags },
      description: `every entry tagged ${tags.join(' or ')}`,
      counts: await operator.reader.invalidateTag(tags, { reload }),
    };
  }
  if (pattern !== undefined) {
    const counts = await invalidatePattern(operator, operator.definitions, {
      pattern,
      version: keyVersion,
      reload,
    });
    return { target: { pattern }, description: `every entry of ${pattern}`, counts };
  }
  if (argument !== '-' && !flags.csv) {
    const match = await keyFinder(operator, flags)(argument);
    return {
      target: { key: match.name },
      description: match.name,
      counts: await invalidateKeys(operator, [match], reload),
    };
  }
  const { done, ...counts } = await runKeyList(operator, argument, flags, {
    none: { done: 0, removed: 0, reloaded: 0 },
    async start(definition, inputs, { progressed }) {
      let done = 0;
      const totals = await operator.reader.invalidateMany(definition, inputs, {
        reload,
        onProgress(progress) {
          done = progress.done;
          progressed(progress);
        },
      });
      return { done, ...totals };
    },
    finished: ({ done }) => done,
  });
  return { target: { keys: done }, description: done === 1 ? '1 key' : `${count(done)} keys`, counts };
}

/** Under the wrong prefix an invalidation succeeds too, and the old values go on being served. */
async function deserted(operator: Operator): Promise<boolean> {
  const [known, workers] = await Promise.all([knownKeys(operator), operator.fleet.workers()]);
  return known.size === 0 && workers.length === 0;
}
