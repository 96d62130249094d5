import { serveJobs } from '../../platform/job-thread';
import { deliverCheckpoint, readWitness } from './outlets/deliver';
import { sendEvents } from './outlets/otlp';

const jobs = { deliverCheckpoint, readWitness, sendEvents };
export type Jobs = typeof jobs;

serveJobs(jobs);
