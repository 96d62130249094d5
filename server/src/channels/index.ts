import type { Channels } from '../core/channel';
import { http } from './http';
import { ssh } from './ssh';

/** Every channel. CONTRIBUTING.md says how to add one. */
export const channels: Channels = [http, ssh];
