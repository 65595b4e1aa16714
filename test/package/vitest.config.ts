import { defineConfig } from 'vitest/config';

// Apart from `npm test`, since real installations are slow and need the npm registry.
export default defineConfig({ test: { include: ['test/package/*.slow.ts'], testTimeout: 240_000 } });
