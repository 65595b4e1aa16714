import type { Operator } from '../../admin/operator.js';
import { knownKeys } from '../../admin/patterns.js';
import { ForewarmError } from '../../errors.js';
import { type Answer, keyFinder, withFleet, withKeys } from '../operate.js';
import type { KeyFlags } from '../options.js';
import { warn } from '../output.js';

export interface InvalidateFlags extends KeyFlags {
  tag?: string;
  all?: string;
}

export function invalidate(key: string | undefined, flags: InvalidateFlags): Promise<void> {
  const { tag, all, keyVersion } = flags;
  return (tag === undefined ? withKeys : withFleet)(flags, async (operator) => {
    const answer = await (tag !== undefined
      ? invalidateTag(operator, tag)
      : all !== undefined
        ? invalidateAll(operator, all, keyVersion)
        : invalidateKey(operator, key as string, flags));
    // The invalidation stands, even if the queues' Redis is out.
    if (await deserted(operator).catch(() => false)) {
      warn('warning: no worker and no recent traffic here. Check --redis, --queue-redis and --prefix');
    }
    return answer;
  });
}

/** Under the wrong prefix an invalidation succeeds too, and the old values go on being served. */
async function deserted(operator: Operator): Promise<boolean> {
  const [known, workers] = await Promise.all([knownKeys(operator), operator.fleet.workers()]);
  return known.size === 0 && workers.length === 0;
}

async function invalidateKey(operator: Operator, key: string, flags: KeyFlags): Promise<Answer> {
  const { definition, input, name } = await keyFinder(operator, flags)(key);
  await operator.reader.invalidate(definition, input);
  return { json: { invalidated: { key: name } }, lines: [`Invalidated ${name}`] };
}

async function invalidateTag(operator: Operator, tag: string): Promise<Answer> {
  await operator.reader.invalidateTag(tag);
  return { json: { invalidated: { tag } }, lines: [`Invalidated every entry tagged ${tag}`] };
}

async function invalidateAll(
  operator: Operator,
  pattern: string,
  version: number | undefined,
): Promise<Answer> {
  const { definitions } = operator;
  const chosen = definitions.filter(
    (each) => each.pattern === pattern && each.version === (version ?? each.version),
  );
  if (chosen.length === 0) {
    const known = definitions.map((each) => `${each.pattern} v${each.version}`).join(', ');
    throw new ForewarmError(
      'INVALID_PARAMS',
      `The entry file has no pattern ${pattern}${version ? ` v${version}` : ''}. There are: ${known}`,
    );
  }
  for (const definition of chosen) await operator.reader.invalidateAll(definition);
  return { json: { invalidated: { pattern } }, lines: [`Invalidated every entry of ${pattern}`] };
}
