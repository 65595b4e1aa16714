// An ES module, because the CommonJS build would turn import() into require(), which cannot load an
// entry that has a top-level await.
import { pathToFileURL } from 'node:url';

/** Imports a TypeScript or JavaScript file, ESM or CommonJS, and gives its default export. */
export async function importDefault(path: string): Promise<unknown> {
  // Process-wide: tsx's scoped import would give the entry a second copy of this package, and would
  // not cover files that a handler imports later. Under `node --import tsx` this does nothing.
  await import('tsx' as string);
  const { default: exported } = await import(pathToFileURL(path).href);
  // `export default` compiled to CommonJS arrives one level down.
  return exported?.__esModule ? exported.default : exported;
}
