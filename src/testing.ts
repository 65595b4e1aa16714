export { type RunHandlerOptions, runHandler } from './testing/run-handler.js';
export {
  createTestReader,
  type ReadFailure,
  type TestReader,
  type TestReaderOptions,
} from './testing/test-reader.js';
