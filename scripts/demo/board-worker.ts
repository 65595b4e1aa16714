// The entry that `--keep` hands to `forewarm worker`.
import { defineWorker } from 'forewarm/worker';
import { workerOptions } from '../../bench/contenders/forewarm/worker.js';
import type { Settings } from '../../bench/harness/contender.js';
import { serve } from '../../bench/harness/serve.js';

const settings = JSON.parse(process.env.DEMO_SETTINGS as string) as Settings;

export default defineWorker(workerOptions(settings, serve({})));
