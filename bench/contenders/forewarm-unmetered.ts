import { forewarm } from '../../scripts/load/contenders/forewarm.js';
import { stopMetering } from '../unmetered.js';

stopMetering();

export default forewarm();
