import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { root } from '../../../scripts/run.mjs';

export const PAGES = ['README.md', ...readdirSync(join(root, 'docs')).map((name) => `docs/${name}`)].filter(
  (page) => page.endsWith('.md'),
);

/** A page's `ts` blocks that import from the package, by the file name in their first line or by their line number. */
export function examplesOf(page: string): Record<string, string> {
  const text = readFileSync(join(root, page), 'utf8');
  const examples: Record<string, string> = {};
  for (const { 1: code = '', index } of text.matchAll(/^```ts\n(.*?)^```/gms)) {
    if (!/from 'forewarm[/']/.test(code)) continue;
    const name =
      /^\/\/ ([\w/-]+\.ts)\b/.exec(code)?.[1] ?? `line-${text.slice(0, index).split('\n').length}.ts`;
    if (name in examples) throw new Error(`${page} has two examples called ${name}`);
    examples[name] = code;
  }
  return examples;
}
