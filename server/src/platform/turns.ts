export { ConcurrencyLimit as Slots, SerialQueue as Turns } from './queues';
