import { inspect as show } from 'node:util';
import { keyContents, keyReport } from '../../admin/keys/key-report.js';
import { readKey } from '../../admin/keys/read-key.js';
import { keyFinder, withKeys } from '../operate.js';
import type { KeyFlags } from '../options.js';
import { warn } from '../output.js';
import { keyLines } from '../views/key.js';

export interface GetFlags extends KeyFlags {
  wait?: string;
}

const IN_FULL = { depth: null, maxArrayLength: null, maxStringLength: null };
const WITHOUT_VALUE = {
  absent: '(absent: the origin has none)',
  miss: '(not cached: a load has been asked for)',
};

export function inspect(text: string, flags: KeyFlags): Promise<void> {
  return withKeys(flags, async (operator) => {
    const match = await keyFinder(operator, flags)(text);
    // Tags and inputs may need the queues' Redis, and the rest can be shown without it.
    const [report, contents] = await Promise.all([
      keyReport(operator, match),
      keyContents(operator, match).catch(() => undefined),
    ]);
    const facts = { ...report, tags: contents?.tags, inputs: contents?.inputs };
    return { json: facts, lines: keyLines(facts) };
  });
}

export function get(text: string, flags: GetFlags): Promise<void> {
  return withKeys(flags, async (operator) => {
    const { entry, json } = await readKey(operator, await keyFinder(operator, flags)(text), flags.wait);
    const { status, value } = entry;
    return {
      json,
      lines:
        status === 'absent' || status === 'miss' ? [WITHOUT_VALUE[status]] : show(value, IN_FULL).split('\n'),
      failed: status === 'miss',
    };
  });
}

export function refresh(text: string, flags: KeyFlags): Promise<void> {
  return withKeys(flags, async (operator) => {
    const { definition, input, name } = await keyFinder(operator, flags)(text);
    await operator.reader.refresh(definition, input);
    const { pattern, version, origin } = definition;
    if (!(await operator.fleet.serves({ pattern, version, origin: origin.name }))) {
      warn(`warning: no worker serves ${pattern}, so the refresh waits for one`);
    }
    return { json: { asked: { key: name } }, lines: [`Asked for a refresh of ${name}`] };
  });
}
