import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { findViolations } from './import-rules.js';
import { root } from './run.mjs';

const src = join(root, 'src');
const files = readdirSync(src, { recursive: true, encoding: 'utf8' }).filter((file) =>
  /\.[cm]?ts$/.test(file),
);
const violations = findViolations(
  Object.fromEntries(files.map((file) => [file, readFileSync(join(src, file), 'utf8')])),
);

for (const violation of violations) console.error(violation);
console.log(`Checked the imports of ${files.length} files: ${violations.length} broken rules.`);
process.exitCode = violations.length > 0 ? 1 : 0;
