// Makes a Job from a spec and its source.
//
//     Job job = job_from_spec(kernel, gpu, installation);
//     use_stored_results(job, kernel.stored(job.spec, own, installed).fresh);
//     const Journal journal = open_journal(job, session, {}, false);
//     job.journal = &journal;
#pragma once

#include "engine/tune.hpp"
#include "jobs/source_kernel.hpp"

namespace autotune {

/// A job for the spec's own sizes and budget. It compiles the baseline, and throws BadInput if the spec has
/// open fields or does not fit the kernel. The job points into `kernel`.
Job job_from_spec(SourceKernel& kernel, const Gpu& gpu, const Installation& installation);

/// Has the job try the stored winners of any GPU first, and report those that it sees fail.
void use_stored_results(Job& job, const std::vector<StoredProfile>& stored);

/// Leaves out the sizes that are stored for this GPU.
void skip_stored_sizes(Job& job, const std::vector<StoredProfile>& stored, const GpuModel& gpu);

/// Opens the journal of earlier runs of this job under the same conditions. `other_conditions` has any that
/// the job does not hold. `starts_again` empties the journal.
Journal open_journal(const Job& job, const GpuSession& session, const Json& other_conditions,
                     bool starts_again);

}  // namespace autotune
