import { readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { join } from 'node:path';
import { buildSync } from 'esbuild';

const require = createRequire(import.meta.url);

/**
 * The live page's files, with its libraries bundled in, so that serving it reads nothing from disk.
 *
 * @param {string} dir
 * @returns {{ path: string, type: string, text: string }[]}
 */
export function embedPage(dir) {
  const read = (/** @type {string} */ file) => readFileSync(join(dir, file), 'utf8');
  const bundle = (/** @type {string} */ file) =>
    buildSync({ entryPoints: [join(dir, file)], bundle: true, minify: true, write: false, target: 'es2022' })
      .outputFiles[0].text;
  const licences = [
    ['preact', '../../LICENSE'],
    ['pretty-bytes', '../license'],
    ['uplot', '../../LICENSE'],
    ['pretty-ms', '../license'],
  ].map(([name, file]) => `/*! ${name}\n${readFileSync(join(require.resolve(name), file), 'utf8')}*/\n`);
  return [
    { path: '/', type: 'text/html', text: read('index.html') },
    { path: '/icon.svg', type: 'image/svg+xml', text: read('icon.svg') },
    { path: '/page.css', type: 'text/css', text: bundle('page.css') },
    { path: '/page.js', type: 'text/javascript', text: bundle('page.tsx') + licences.join('') },
  ];
}
