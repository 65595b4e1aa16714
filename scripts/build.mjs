import { chmodSync, mkdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { embedLua } from './embed-lua.mjs';
import { embedPage } from './embed-page.mjs';
import { root, run } from './run.mjs';

/**
 * @param {string} path
 * @param {string} text
 */
function write(path, text) {
  mkdirSync(dirname(join(root, path)), { recursive: true });
  writeFileSync(join(root, path), `${text}\n`);
}

const banner = '// Written by scripts/build.mjs. Do not edit.\n';
const { version } = JSON.parse(readFileSync(join(root, 'package.json'), 'utf8'));
const lua = JSON.stringify(embedLua(join(root, 'lua')), null, 2);
write('src/generated/lua.ts', `${banner}export const lua = ${lua} as const;`);
const page = JSON.stringify(embedPage(join(root, 'src/admin/page')), null, 2);
write(
  'src/generated/page.ts',
  `${banner}export const pageFiles: { path: string; type: string; text: string }[] = ${page};`,
);
write('src/generated/version.ts', `${banner}export const version: string = '${version}';`);

// One CommonJS build serves `import`, `require` and Jest alike. With two builds a process could hold
// two copies, and `instanceof ForewarmError` would depend on who threw.
rmSync(join(root, 'dist'), { recursive: true, force: true });
write('dist/package.json', JSON.stringify({ type: 'commonjs' }));
run('tsc', ['-p', 'tsconfig.build.json']);
chmodSync(join(root, 'dist/cli/main.js'), 0o755);
