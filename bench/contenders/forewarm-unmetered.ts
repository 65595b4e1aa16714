import { forewarm } from '../harness/contenders/forewarm.js';
import { stopMetering } from '../unmetered.js';

stopMetering();

export default forewarm();
