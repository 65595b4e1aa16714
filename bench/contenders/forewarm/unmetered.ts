import { forewarm } from './forewarm.js';
import { stopMetering } from './stop-metering.js';

stopMetering();

export default forewarm();
