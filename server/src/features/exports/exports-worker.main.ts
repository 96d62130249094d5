import { serveJobs } from '../../platform/job-thread';
import { verifyLedger } from '../../verify/verify-ledger';
import { deliverCheckpoint, readWitness } from './outlets/deliver';
import { sendEvents } from './outlets/otlp';

const jobs = { verifyLedger, deliverCheckpoint, readWitness, sendEvents };
export type Jobs = typeof jobs;

serveJobs(jobs);
