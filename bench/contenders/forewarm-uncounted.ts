import { forewarm } from '../../scripts/load/contenders/forewarm.js';
import { stopCounting } from '../uncounted.js';

stopCounting();

export default forewarm();
