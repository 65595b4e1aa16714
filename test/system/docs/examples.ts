import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { root } from '../../../scripts/run.mjs';

export const PAGES = ['README.md', ...readdirSync(join(root, 'docs')).map((name) => `docs/${name}`)].filter(
  (page) => page.endsWith('.md'),
);

export function textOf(page: string): string {
  return readFileSync(join(root, page), 'utf8');
}

interface Block {
  language: string;
  code: string;
  /** The file that its first line names, as in `// keys.ts`. */
  file: string | undefined;
}

export function blocksOf(page: string): Block[] {
  return [...textOf(page).matchAll(/^```(\w+)\n(.*?)^```/gms)].map(([, language = '', code = '']) => ({
    language,
    code,
    file: /^\/\/ ([\w/-]+\.ts)\b/.exec(code)?.[1],
  }));
}

/**
 * A page's `ts` blocks that name their file or import from the package, by file name. Where a page gives a
 * file anew, the later version gets a name of its own beside the first.
 */
export function examplesOf(page: string): Record<string, string> {
  const examples: Record<string, string> = {};
  for (const [index, { language, code, file }] of blocksOf(page).entries()) {
    if (language !== 'ts' || (file === undefined && !/from 'forewarm[/']/.test(code))) continue;
    const name = file ?? `block-${index}.ts`;
    examples[name in examples ? name.replace(/ts$/, `${index}.ts`) : name] = code;
  }
  return examples;
}
