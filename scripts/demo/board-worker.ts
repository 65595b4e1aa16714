// The entry that `--keep` hands to `forewarm worker`.
import { defineWorker } from 'forewarm/worker';
import type { Settings } from '../load/contender.js';
import { workerOptions } from '../load/contenders/forewarm-worker.js';
import { serve } from '../load/serve.js';

const settings = JSON.parse(process.env.DEMO_SETTINGS as string) as Settings;

export default defineWorker(workerOptions(settings, serve({})));
