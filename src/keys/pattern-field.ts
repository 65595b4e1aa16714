import { decodeParam, looksLikeAnotherType, paramEncoder, requoted } from './param-encoding.js';
import type { Placeholder } from './pattern.js';
import type { Schema } from './schema.js';
import { fieldTypes, typeOf } from './schemas/field-types.js';
import { treeOf } from './schemas/tree.js';

const SMALL_INTEGER = /^[1-9]\d{0,14}$/;

/**
 * Spells one of a pattern's fields. A string is quoted only where it spells a value of another type that
 * the field may hold, as '42' does in a field that may hold 42.
 */
export class PatternField {
  readonly name: string;
  /** The literal text that follows it. */
  readonly tail: string;
  readonly encode: (value: unknown) => string | undefined;
  readonly onlyStrings: boolean;
  /** Whether 0.1.0 would spell some string otherwise. */
  readonly renamed: boolean;
  private readonly types: ReadonlySet<string>;
  private readonly quotedInRelease: boolean;

  constructor({ field, tail }: Placeholder, schema: Schema | undefined) {
    this.name = field;
    this.tail = tail;
    this.types = schema ? fieldTypes(treeOf(schema), field) : new Set(['string']);
    this.onlyStrings = this.types.size === 1 && this.types.has('string');
    this.encode = paramEncoder(
      tail.charAt(0),
      this.onlyStrings ? () => false : (text) => this.isAmbiguous(text),
    );
    this.quotedInRelease = schema !== undefined && !wasKnownAsString(schema, field);
    this.renamed = this.quotedInRelease && this.mayHold('string');
  }

  /** The value's text as 0.1.0 spelled it, with this schema. */
  legacyText(value: unknown): string {
    const text = this.encode(value) as string;
    const differs = looksLikeAnotherType(value) && this.quotedInRelease !== this.isAmbiguous(value);
    return differs ? requoted(text) : text;
  }

  /** The value's text here, and under any other schema or release. */
  everyText(value: unknown): string[] {
    const text = this.encode(value) as string;
    return looksLikeAnotherType(value) ? [text, requoted(text)] : [text];
  }

  /** Whether the schema says that the value's other text stands for another value, as a union may. */
  declaresRivalOf(value: unknown): boolean {
    return looksLikeAnotherType(value) && this.isAmbiguous(value) && !this.types.has('opaque');
  }

  /** The value that is spelled like this. */
  decode(text: string): unknown {
    const values = decodeParam(text);
    return values.find((value) => this.mayHold(typeOf(value))) ?? values[0];
  }

  private isAmbiguous(text: string): boolean {
    if (!looksLikeAnotherType(text)) return false;
    // Most are ids, and a read must not pay for decoding those.
    if (SMALL_INTEGER.test(text)) return this.mayHold('number');
    const [rival] = decodeParam(text);
    return typeof rival !== 'string' && this.mayHold(typeOf(rival));
  }

  private mayHold(type: string): boolean {
    return this.types.has(type) || this.types.has('unknown') || this.types.has('opaque');
  }
}

interface ReleasedView {
  readonly shape?: Record<string, { readonly type?: string; readonly options?: readonly unknown[] }>;
}

/** 0.1.0 quoted every lookalike, unless the field was a bare string or enum of zod 4.1 or later. */
function wasKnownAsString(schema: Schema, field: string): boolean {
  const { type, options } = (schema as ReleasedView).shape?.[field] ?? {};
  return type === 'enum' ? !!options?.every((option) => typeof option === 'string') : type === 'string';
}
