import { isDeepStrictEqual } from 'node:util';
import { z } from 'zod';
import {
  CHILD_SETTINGS,
  type Check,
  type Def,
  endsInTransform,
  isOverwrite,
  type Node,
  unwrapped,
} from './tree.js';

/** Whether a transform, at a field of this name, may be taken to have made the value that is found there. */
export type Trust = (transform: Node, field: string) => boolean;

/** zod's own string transforms, which change nothing when they run again. */
const IDEMPOTENT = /^\(?(\w+)\)?\s*=>\s*\1\.(?:trim|toLowerCase|toUpperCase|normalize)\(\w*\)$/;

const FOREIGN_TRANSFORM = z.custom(
  () => false,
  "was not made by this schema's transform. To have it checked instead, end the transform in .pipe(schema)",
);

/**
 * A schema for what `root` could have yielded, which runs none of its transforms. Like `root`, it drops
 * the fields that it does not know and fills in defaults.
 */
export function outputSchema(root: Node, trust: Trust): z.ZodType {
  return new OutputSchemas(trust, false).of(root, '');
}

class OutputSchemas {
  /** By schema, then by field, which also ends the walk of a recursive one. */
  private readonly known = new Map<Node, Map<string, z.ZodType>>();
  private readonly trust: Trust;
  /** Whether its objects refuse unknown fields, rather than drop them. */
  private readonly strict: boolean;
  private readonly strictSchemas: OutputSchemas;

  constructor(trust: Trust, strict: boolean) {
    this.trust = trust;
    this.strict = strict;
    this.strictSchemas = strict ? this : new OutputSchemas(trust, true);
  }

  of(wrapped: Node, field: string): z.ZodType {
    const node = unwrapped(wrapped);
    return this.known
      .getOrInsertComputed(node, () => new Map())
      .getOrInsertComputed(field, () => this.checked(node, field));
  }

  private checked(node: Node, field: string): z.ZodType {
    const checks = node._zod.def.checks ?? [];
    // The checks before an overwrite saw a value that is gone.
    const last = checks.findLastIndex((check) => isOverwrite(check) && !isIdempotent(check));
    if (last >= 0 && !this.trust(node, field)) return FOREIGN_TRANSFORM;
    const schema = this.unchecked(node, field);
    const kept = checks.slice(last + 1) as unknown as z.core.$ZodCheck<unknown>[];
    return kept.length === 0 ? schema : schema.check(...kept);
  }

  private unchecked(node: Node, field: string): z.ZodType {
    const { def, innerType, optin } = node._zod;
    if (endsInTransform(def)) {
      if (!this.trust(node, field)) return FOREIGN_TRANSFORM;
      return optin ? z.unknown().optional() : z.custom((value) => value !== undefined, 'is missing');
    }
    switch (def.type) {
      case 'pipe':
        return this.of(def.out as Node, field);
      case 'lazy':
        return z.lazy(() => this.of(innerType as Node, field));
      case 'success':
        return z.boolean();
      case 'object':
        return this.object(def);
      case 'union':
        return this.union(def, field);
      case 'default':
      case 'prefault':
        return this.defaulted(node, field);
      default:
        return this.rebuilt(node, field);
    }
  }

  private object({ shape = {}, catchall }: Def): z.ZodType {
    // Getters, since a field may lead back to this object.
    const fields: Record<string, z.ZodType> = {};
    for (const [name, child] of Object.entries(shape)) {
      Object.defineProperty(fields, name, { enumerable: true, get: () => this.of(child, name) });
    }
    if (catchall && catchall._zod.def.type !== 'never')
      return z.object(fields).catchall(this.of(catchall, '*'));
    return this.strict ? z.strictObject(fields) : z.object(fields);
  }

  /** An option that fits the whole value goes first, or an earlier one would drop the fields that it lacks. */
  private union({ options = [] }: Def, field: string): z.ZodType {
    const passes = this.strict ? [this] : [this.strictSchemas, this];
    return z.union(passes.flatMap((schemas) => options.map((option) => schemas.of(option, field))));
  }

  /** zod does not check a default, so the default itself need not fit the inner schema. */
  private defaulted(node: Node, field: string): z.ZodType {
    const { def } = node._zod;
    const isDefault = z.custom((value) => isDeepStrictEqual(value, def.defaultValue));
    return z
      .union([this.of(def.innerType as Node, field), isDefault])
      .default(() => z.parse(node as unknown as z.ZodType, undefined) as NonNullable<unknown>);
  }

  /** The same kind of schema, from the same copy of zod, around the output schemas of its children. */
  private rebuilt(node: Node, field: string): z.ZodType {
    const { def, constr } = node._zod;
    const children: Record<string, unknown> = {};
    for (const setting of CHILD_SETTINGS) {
      const child = def[setting] as Node | Node[] | undefined;
      if (Array.isArray(child)) children[setting] = child.map((each) => this.of(each, field));
      else if (child) children[setting] = this.of(child, field);
    }
    return new constr({ ...def, ...children, checks: [], coerce: false }) as unknown as z.ZodType;
  }
}

function isIdempotent(check: Check): boolean {
  return IDEMPOTENT.test(String(check._zod.def.tx));
}
