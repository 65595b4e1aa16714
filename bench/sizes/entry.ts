import { defineWorker } from '../../dist/worker.js';
import { definePatterns } from './fleet.js';

export default defineWorker({ handlers: definePatterns(Number(process.env.PATTERNS)).handlers });
