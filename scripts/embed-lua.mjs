import { readdirSync, readFileSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';

/**
 * Each script in the feature folders of `dir`, under its camel-cased file name, with `--@include name` lines replaced by
 * `lib/name.lua` (once each) and comment lines dropped.
 *
 * @param {string} dir
 * @returns {Record<string, string>}
 */
export function embedLua(dir) {
  const files = readdirSync(dir, { recursive: true, encoding: 'utf8' }).filter(
    (file) => file.endsWith('.lua') && dirname(file) !== 'lib',
  );
  return Object.fromEntries(
    files.sort().map((file) => {
      const name = basename(file, '.lua').replace(/[-_](.)/g, (_, letter) => letter.toUpperCase());
      return [name, expand(dir, file, new Set()).join('\n')];
    }),
  );
}

/**
 * @param {string} dir
 * @param {string} file
 * @param {Set<string>} included
 * @returns {string[]}
 */
function expand(dir, file, included) {
  if (included.has(file)) return [];
  included.add(file);
  return readFileSync(join(dir, file), 'utf8')
    .replace(/^[ \t]*--\[\[[\s\S]*?\]\]/gm, '')
    .split(/\r?\n/)
    .flatMap((line) => {
      const name = /^\s*--@include\s+(\S+)/.exec(line)?.[1];
      if (name) return expand(dir, `lib/${name}.lua`, included);
      return /^\s*(--|$)/.test(line) ? [] : [line];
    });
}
