// Following a job to its end, through any break in the network.
import { address, keepCalling } from "./common.js";

export const isOpen = (job) => ["pending", "running"].includes(job.status);
export const jobAddress = (id, part = "", parameters = {}) => address(`api/jobs/${id}${part}`, parameters);
export const STILL_TRYING = "No answer from the server. Trying again…";

export function stateOf(job) {
  const idle = job.status === "pending" && Date.now() - Date.parse(job.created_at) > 10000;
  const took = job.status === "succeeded" ? ` in ${((Date.parse(job.finished_at) - Date.parse(job.started_at)) / 1000).toFixed(2)} s` : "";
  return job.status[0].toUpperCase() + job.status.slice(1) + took + (idle ? ": no worker has taken it yet" : "");
}

// Gives the job's state every second or so, and last of all the state in which it has ended.
export async function* follow(job, onWait) {
  yield job;
  while (isOpen(job)) {
    job = await keepCalling(jobAddress(job.id, "", { wait: 1 }), {}, onWait);
    yield job;
  }
}

export const cancel = (id, onWait) => keepCalling(jobAddress(id), { method: "DELETE" }, onWait);
