/* SPDX-License-Identifier: GPL-2.0 */
#ifndef GMP_DEV_H
#define GMP_DEV_H

#include <linux/fs.h>

int gmp_dev_init(void);
void gmp_dev_exit(void);
bool gmp_is_dev(const struct file *file);

#endif
