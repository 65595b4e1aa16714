import { hash } from 'node:crypto';
import { types } from 'node:util';
import { canonical } from '../param-encoding.js';
import {
  CHILD_SETTINGS,
  type Check,
  endsInTransform,
  isOverwrite,
  type Node,
  unwrapped,
  valuesOf,
} from './tree.js';

/*
 * A fingerprint is a hash of a schema's structure, then a short hash for each of its transforms. It covers
 * no function's text and none of zod's own patterns, which differ between bundlers and releases.
 */
const STRUCTURE_BYTES = 4;
const TRANSFORM_BYTES = 2;
/** As many as fit in an entry, which gives a fingerprint's length one byte. */
const MAX_TRANSFORMS = 125;
/** A schema is unfolded to the first of these depths at which it stays within `MAX_VISITS`. */
const DEPTHS = [40, 16, 8, 4];
const MAX_VISITS = 20_000;

const CHECK_SETTINGS = [
  ...['check', 'format', 'value', 'inclusive', 'minimum', 'maximum'],
  ...['length', 'size', 'includes', 'prefix', 'suffix'],
];

export function schemaFingerprint(root: Node): Buffer {
  const { structure, transforms } = unfold(root, true);
  const distinct = new Set(transforms.map(([node, field]) => transformId(node, field)));
  const ids = [...distinct].sort().slice(0, MAX_TRANSFORMS);
  return Buffer.from(structure.slice(0, 2 * STRUCTURE_BYTES) + ids.join(''), 'hex');
}

/** Whether the schema with this fingerprint has the same transform, at a field of the same name. */
export function hasTransform(fingerprint: Buffer, node: Node, field: string): boolean {
  const ids: string[] = fingerprint.toString('hex', STRUCTURE_BYTES).match(/.{4}/g) ?? [];
  return ids.length === MAX_TRANSFORMS || ids.includes(transformId(node, field));
}

const transformInputs = new WeakMap<Node, string>();

/** A transform is known by its field and by the types that it must be given. */
function transformId(node: Node, field: string): string {
  const input = transformInputs.getOrInsertComputed(node, () => unfold(node, false).structure);
  return hash('sha256', `${field}:${input}`).slice(0, 2 * TRANSFORM_BYTES);
}

/** Less deep rather than in part, or a large recursive schema's first field would hide a change to its last. */
function unfold(root: Node, exact: boolean): { structure: string; transforms: Hasher['transforms'] } {
  for (let attempt = 0; ; attempt++) {
    const hasher = new Hasher(exact, DEPTHS[attempt] as number);
    const structure = hasher.hash(root);
    if (hasher.visits <= MAX_VISITS || attempt === DEPTHS.length - 1)
      return { structure, transforms: hasher.transforms };
  }
}

class Hasher {
  visits = 0;
  readonly transforms: [node: Node, field: string][] = [];
  /** By schema, then by depth and field. */
  private readonly known = new Map<Node, Map<string, string>>();
  /** Otherwise it leaves out checks, the values of enums and optional fields. */
  private readonly exact: boolean;
  private readonly maxDepth: number;

  constructor(exact: boolean, maxDepth: number) {
    this.exact = exact;
    this.maxDepth = maxDepth;
  }

  hash(wrapped: Node, field = '', depth = 0): string {
    if (depth > this.maxDepth || this.visits > MAX_VISITS) return '';
    const node = unwrapped(wrapped);
    return this.known
      .getOrInsertComputed(node, () => new Map())
      .getOrInsertComputed(`${depth}:${field}`, () => hash('sha256', this.describe(node, field, depth + 1)));
  }

  private describe(node: Node, field: string, depth: number): string {
    this.visits++;
    const { def, innerType } = node._zod;
    const isTransform = endsInTransform(def);
    if (isTransform || def.checks?.some(isOverwrite)) this.transforms.push([node, field]);
    const parts: Record<string, unknown> = { type: def.type, isTransform };
    for (const setting of CHILD_SETTINGS) {
      const children = def.type === 'lazy' && setting === 'innerType' ? innerType : def[setting];
      if (!children || (isTransform && setting === 'out')) continue;
      parts[setting] = ([children].flat() as Node[]).map((child) =>
        this.hash(child, setting === 'catchall' ? '*' : field, depth),
      );
    }
    parts.shape = Object.entries(def.shape ?? {})
      .filter(([, child]) => this.exact || unwrapped(child)._zod.def.type !== 'optional')
      .sort(([a], [b]) => (a < b ? -1 : 1))
      .map(([name, child]) => [name, this.hash(child, name, depth)]);
    if (this.exact) {
      parts.values = new Set(valuesOf(def));
      parts.template = (def.parts as unknown[] | undefined)?.map((part) =>
        Object(part) === part ? this.hash(part as Node, field, depth) : part,
      );
      // A format such as `z.email()` is its own first check.
      parts.checks = [...(def.check ? [node] : []), ...(def.checks ?? [])].map(describeCheck);
    }
    return canonical(parts);
  }
}

/** A Date is left out: a bound such as `.max(new Date())` differs in each process. */
function describeCheck({ _zod: { def } }: Check): unknown[] {
  const settings = CHECK_SETTINGS.map((setting) => (types.isDate(def[setting]) ? 'date' : def[setting]));
  return [...settings, def.format === 'regex' && String(def.pattern)];
}
